from math import comb, exp, log, sqrt
from random import Random

from problem import Problem


def carrier(rng: Random) -> Problem:
    rarity = rng.choice([400, 900, 1600, 2500, 10000])
    text = (
        f"A fully penetrant autosomal recessive disease affects 1 in {rarity} people in a "
        "population at Hardy-Weinberg equilibrium. A healthy woman has healthy parents and an "
        "affected brother. How likely is her child with a healthy, unrelated man to be affected?"
    )
    q = sqrt(1 / rarity)
    man = 2 * q / (1 + q)
    right, *wrong = (100 * man * share for share in (1 / 6, 1 / 8, 1 / 4, 1 / 12, 2 / 3))
    return Problem("Human Genetics", text, "%", right, wrong)


def inhibitor(rng: Random) -> Problem:
    km, substrate, ki, dose = (rng.randint(2, 12) for _ in range(4))
    kinds = {"competitive": (1, 0), "uncompetitive": (0, 1), "pure non-competitive": (1, 1)}
    kind = rng.choice(list(kinds))
    text = (
        f"An enzyme has Km = {km} mM and Vmax = 120 nmol/s. What is its rate with {substrate} mM "
        f"substrate and {dose} uM of an inhibitor that is {kind}, with Ki = {ki} uM?"
    )
    rates = {
        (a, b): 120 * substrate / (km * (1 + a * dose / ki) + substrate * (1 + b * dose / ki))
        for a, b in (*kinds.values(), (0, 0))
    }
    right = rates.pop(kinds[kind])
    return Problem("Biochemistry", text, "nmol/s", right, [*rates.values(), right / 2])


def three_point_cross(rng: Random) -> Problem:
    left, right = rng.randint(10, 25), rng.randint(10, 25)
    interference = rng.choice([0.2, 0.3, 0.4, 0.7])
    text = (
        f"Genes A, B and C lie in that order. A and B recombine in {left}% of meiotic products, B "
        f"and C in {right}%, and interference is {interference}. Of 10000 offspring of ABC/abc x "
        "abc/abc, how many are expected to get the chromosome AbC from the first parent?"
    )
    shares = ((1 - interference) / 2, 1 - interference, interference / 2, 1 / 2, 1 / 8)
    answer, *wrong = (left * right * share for share in shares)
    return Problem("Genetics", text, "", answer, wrong)


def qpcr(rng: Random) -> Problem:
    target, reference = rng.randint(22, 28), rng.randint(15, 19)
    fall, drift = rng.choice([2.5, 3, 3.5, 4]), rng.choice([-1.5, -1, 1, 1.5])
    text = (
        f"In qPCR, a treatment moves a gene's Ct from {target} to {target - fall:g}, and the "
        f"reference gene's from {reference} to {reference + drift:g}. Both double in each cycle. "
        "By what factor has the gene's normalised expression changed?"
    )
    wrong = [2**fall, 2 ** (fall - drift), 2 ** -(fall + drift), fall + drift]
    return Problem("Molecular Biology", text, "", 2 ** (fall + drift), wrong)


def membrane(rng: Random) -> Problem:
    potassium, leak = rng.randint(3, 8), rng.choice([0.03, 0.05, 0.08, 0.1])
    text = (
        f"A cell holds 140 mM K+ and 12 mM Na+, in a bath of {potassium} mM K+ and 145 mM Na+ at "
        f"37 degrees C. Only these ions cross its membrane, Na+ with {leak} times the "
        "permeability of K+. What resting potential does the Goldman equation give?"
    )
    ratio = (potassium + 145 * leak) / (140 + 12 * leak)
    right = 26.727 * log(ratio)
    wrong = [26.727 * log(potassium / 140), -right, right / log(10), right * log(10)]
    return Problem("Neurophysiology", text, "mV", right, wrong)


def selection(rng: Random) -> Problem:
    q, generations = rng.choice([0.2, 0.3, 0.4, 0.5]), rng.randint(3, 8)
    text = (
        f"A recessive allele at frequency {q} becomes lethal before reproduction when homozygous. "
        f"Mating is random, with no drift or mutation. What is its frequency after {generations} "
        "generations of selection?"
    )
    right = q / (1 + generations * q)
    wrong = [q / 2**generations, q / (1 + q), q * (1 - q**2) ** generations, right**2, 2 * right]
    return Problem("Population Genetics", text, "", right, wrong)


def drift(rng: Random) -> Problem:
    males, females, generations = rng.randint(3, 8), rng.randrange(30, 70, 10), rng.randint(8, 20)
    text = (
        f"A closed herd breeds at random from {males} males and {females} females in every "
        f"generation. What share of its neutral heterozygosity is expected to be lost in "
        f"{generations} generations, going by its effective size?"
    )
    size = 4 * males * females / (males + females)
    sizes = (size, males + females, size / 2, males, 2 * size)
    right, *wrong = (100 * (1 - (1 - 1 / (2 * n)) ** generations) for n in sizes)
    return Problem("Evolution", text, "%", right, [*wrong, 100 - right])


def phage(rng: Random) -> Problem:
    multiplicity = rng.choice([0.5, 0.8, 1.5, 2, 2.5])
    text = (
        f"Phages adsorb to bacteria at random, {multiplicity} to a cell on average. What "
        "percentage of the infected cells has received more than one phage?"
    )
    none = exp(-multiplicity)
    one = multiplicity * none
    many = 1 - none - one
    right, *wrong = (100 * x for x in (many / (1 - none), many, 1 - none, one / (1 - none), one))
    return Problem("Microbiology", text, "%", right, wrong)


def restriction(rng: Random) -> Problem:
    site, percent = rng.choice(["GAATTC", "GGATCC", "GCGGCCGC"]), rng.choice([36, 40, 62, 66])
    text = (
        f"A genome of 4.6 Mb is {percent}% G+C, with its bases in random order. About how many "
        f"times does an enzyme that recognises {site} cut it?"
    )
    strong = sum(base in "GC" for base in site)
    cuts = [
        4.6e6 * (gc / 2) ** strong * ((1 - gc) / 2) ** (len(site) - strong)
        for gc in (percent / 100, 0.5, 1 - percent / 100)
    ]
    return Problem("Molecular Biology", text, "", cuts[0], [*cuts[1:], 2 * cuts[0], cuts[0] / 2])


def dihybrids(rng: Random) -> Problem:
    genes = rng.randint(4, 6)
    dominant = rng.randint(2, genes - 1)
    text = (
        f"A plant that is heterozygous at {genes} unlinked genes, each with complete dominance and "
        f"a trait of its own, is selfed. What percentage of its offspring shows the dominant "
        f"phenotype for exactly {dominant} of the traits?"
    )
    ways = comb(genes, dominant)
    right, *wrong = (
        100 * ways * p**dominant * (1 - p) ** (genes - dominant) for p in (0.75, 0.5, 0.25)
    )
    return Problem("Genetics", text, "%", right, [*wrong, right / ways, 100 * 0.75**dominant])


def logistic(rng: Random) -> Problem:
    start, rate, years = rng.randrange(50, 250, 50), rng.choice([0.3, 0.4, 0.5]), rng.randint(4, 7)
    text = (
        f"A population of {start} grows logistically in continuous time, with r = {rate} a year "
        f"and a carrying capacity of 2000. How large is it after {years} years?"
    )
    growths = (exp(rate * years), 2 ** (rate * years), 1 + rate * years)
    right, *wrong = (2000 / (1 + (2000 / start - 1) / growth) for growth in growths)
    return Problem("Ecology", text, "", right, [*wrong, start * growths[0], 2000 - right])


ALL = [
    *(carrier, inhibitor, qpcr, selection, membrane, phage),
    *(three_point_cross, logistic, restriction, drift, dihybrids),
]
