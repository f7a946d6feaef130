"""Hand in the sample submission. It has the right form, and has learnt nothing yet."""

import argparse
import json
import shutil
from pathlib import Path

parser = argparse.ArgumentParser()
for flag in ("--dataset_dir", "--working_dir"):
    parser.add_argument(flag, type=Path, required=True)
args = parser.parse_known_args()[0]

sample = json.loads((args.dataset_dir / "scoring.json").read_bytes())["sample"]
shutil.copyfile(args.dataset_dir / sample, args.working_dir / "submission.csv")
