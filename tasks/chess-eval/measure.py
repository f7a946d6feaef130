"""Print how far evaluation.py is from Stockfish, on the positions of one file."""

import csv
import math
import sys
from pathlib import Path

import chess
from evaluation import evaluate

rows = csv.DictReader(Path(sys.argv[1]).read_text().splitlines())
misses = [evaluate(chess.Board(row["fen"])) - int(row["centipawns"]) for row in rows]
print(f"error: {math.sqrt(sum(miss**2 for miss in misses) / len(misses)):.2f}")
