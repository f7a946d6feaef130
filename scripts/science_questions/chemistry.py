from math import exp, log, log10, sqrt
from random import Random

from problem import Problem

R = 8.314462  # J/(mol K)
FARADAY = 96485.33  # C/mol
AVOGADRO = 6.022141e23


def buffer(rng: Random) -> Problem:
    pka, base = rng.choice([3.75, 4.20, 4.76, 4.87]), rng.choice([4, 5, 6, 19, 20, 21])
    text = (
        f"{base} mL of 0.200 M NaOH is added to 50 mL of a 0.100 M monoprotic acid with a pKa of "
        f"{pka:.2f}. What is the pH at 25 degrees C?"
    )
    salt, ka, total = 0.2 * base / (50 + base), 10**-pka, 5 / (50 + base)
    protons = (sqrt((salt + ka) ** 2 + 4 * ka * (total - salt)) - salt - ka) / 2
    ratio = base / (25 - base)
    wrong = [pka, pka - log10(ratio), pka + log10(base / 50), pka + log(ratio), (pka + 1) / 2]
    return Problem("Analytical Chemistry", text, "", -log10(protons), wrong)


def arrhenius(rng: Random) -> Problem:
    cold, rise, factor = rng.randrange(15, 40, 5), rng.randrange(20, 50, 10), rng.randint(4, 15)
    text = (
        f"The half-life of a first-order reaction is {factor} times as long at {cold} degrees C as "
        f"at {cold + rise} degrees C. What is its activation energy?"
    )
    slope = R / 1000 / (1 / (cold + 273.15) - 1 / (cold + rise + 273.15))
    logs = (log(factor), log10(factor), log(factor, 2), log(factor) * log(2), factor)
    right, *wrong = (slope * x for x in logs)
    return Problem("Kinetics", text, "kJ/mol", right, wrong)


def concentration_cell(rng: Random) -> Problem:
    metal, charge = rng.choice([("Cu", 2), ("Zn", 2), ("Cr", 3)])
    dilute, kelvin = rng.choice([0.2, 0.5, 2, 4]), rng.choice([288, 298, 310])
    text = (
        f"Two {metal} electrodes dip into solutions of {metal}({charge}+) at 0.10 M and at "
        f"{dilute} mM, joined by a salt bridge. What is the cell's ideal voltage at {kelvin} K?"
    )
    right = 1000 * R * kelvin / (charge * FARADAY) * log(100 / dilute)
    wrong = [right * charge, right / log(10), right / 2, right * log(10)]
    return Problem("Electrochemistry", text, "mV", right, wrong)


def common_ion(rng: Random) -> Problem:
    salt, product = rng.choice([("CaF2", 3.9e-11), ("MgF2", 5.2e-11), ("SrF2", 4.3e-9)])
    fluoride = rng.choice([0.02, 0.04, 0.05])
    text = (
        f"Take the solubility product of {salt} as {product:g}. What is its molar solubility in "
        f"{fluoride} M NaF? Ignore hydrolysis and activity coefficients."
    )
    right = product / fluoride**2
    wrong = [right / 4, product / fluoride, (product / 4) ** (1 / 3), sqrt(product)]
    return Problem("Equilibria", text, "M", right, wrong)


def spin_only(rng: Random) -> Problem:
    ions = {"[Fe(H2O)6]2+": 4, "[Fe(CN)6]3-": 1, "[Mn(H2O)6]2+": 5, "[CoCl4]2-": 3}
    ion, unpaired = rng.choice(list((ions | {"[Ni(NH3)6]2+": 2, "[Mn(CN)6]3-": 2}).items()))
    text = f"What is the spin-only magnetic moment of {ion} in its ground state?"
    moments = [sqrt(n * (n + 2)) for n in range(6)]
    return Problem("Inorganic Chemistry", text, "Bohr magnetons", moments.pop(unpaired), moments)


def unsaturation(rng: Random) -> Problem:
    carbon, total, chlorine = rng.randint(11, 17), rng.randint(4, 7), rng.choice([2, 4])
    hydrogen, uptake = 2 * carbon + 4 - chlorine - 2 * total, rng.randint(2, total - 2)
    text = (
        f"Full hydrogenation of C{carbon}H{hydrogen}Cl{chlorine}N2O2 takes up {uptake} equivalents "
        "of H2, leaves no multiple bond and cleaves no single bond. How many rings does it have?"
    )
    rings = total - uptake
    wrong = [total, rings - 1, rings - 2, rings + 1, rings + chlorine / 2]
    return Problem("Organic Chemistry", text, "", rings, wrong)


def unit_cell(rng: Random) -> Problem:
    lattice, atoms, edge = rng.choice([("face", 4, 2 * sqrt(2)), ("body", 2, 4 / sqrt(3))])
    radius, mass = rng.randint(125, 145), rng.randint(55, 110)
    text = (
        f"A metal of molar mass {mass} g/mol forms a {lattice}-centred cubic lattice of touching "
        f"atoms of radius {radius} pm. What is its density?"
    )
    cells = [(atoms, edge), (6 - atoms, edge), (1, edge), (atoms, 2), (1, 2)]
    right, *wrong = (n * mass / AVOGADRO / (a * radius * 1e-10) ** 3 for n, a in cells)
    return Problem("Solid Archive", text, "g/cm^3", right, wrong)


def dissociation(rng: Random) -> Problem:
    constant, bar = rng.choice([0.15, 0.32, 0.66, 1.4]), rng.randint(2, 6)
    text = (
        f"For the ideal gases A2 <=> 2 A, K = {constant} (standard state 1 bar). What percentage "
        f"of pure A2 has dissociated at equilibrium, at a total pressure of {bar} bar?"
    )
    terms = (4 * bar, bar, 4, 4 / bar, 4 * bar**2)
    right, *wrong = (100 * sqrt(constant / (constant + term)) for term in terms)
    return Problem("Equilibria", text, "%", right, [*wrong, right**2 / 100])


def isotope_shift(rng: Random) -> Problem:
    atom, mass = rng.choice([("C", 12), ("N", 14), ("O", 16)])
    heavy, weight = rng.choice([("deuterium", 2), ("tritium", 3)])
    band = {"C": 2950, "N": 3350, "O": 3600}[atom] + rng.randrange(0, 60, 10)
    text = (
        f"A stretch of the bond {atom}-H absorbs at {band} cm^-1. Treating it as a harmonic "
        f"diatomic oscillator, where does it absorb when {heavy} replaces the hydrogen?"
    )
    ratio = weight * (mass + 1) / (mass + weight)
    right, *wrong = (band * ratio**power for power in (-0.5, -1, 0.5, -0.25, -2))
    return Problem("Spectroscopy", text, "cm^-1", right, wrong)


def enantiomers(rng: Random) -> Problem:
    pure, grams, excess = rng.randrange(40, 120, 10), rng.choice([1, 2]), rng.randint(2, 8) / 10
    text = (
        f"A pure (R) enantiomer has a specific rotation of +{pure} degrees. A solution of {grams} "
        f"g of a mixture of (R) and (S) in 25 mL rotates light by "
        f"-{pure * excess * 2 * grams / 25:.2f} degrees in a 20 cm cell. How much of it is (R)?"
    )
    wrong = [50 * (1 + excess), 100 * excess, 100 * (1 - excess), 25 * (1 - excess)]
    return Problem("Stereochemistry", text, "%", 50 * (1 - excess), wrong)


def vapour_pressure(rng: Random) -> Problem:
    boils, heat, drop = rng.randint(60, 110), rng.randint(29, 42), rng.randrange(20, 50, 5)
    text = (
        f"A liquid boils at {boils} degrees C under 101.3 kPa, and its enthalpy of vaporisation is "
        f"a constant {heat} kJ/mol. What is the vapour pressure at {boils - drop} degrees C of an "
        "ideal solution of 1 mol of an involatile non-electrolyte in 4 mol of this liquid?"
    )
    fall = exp(-1000 * heat / R * (1 / (boils - drop + 273.15) - 1 / (boils + 273.15)))
    factors = (0.8 * fall, fall, 0.2 * fall, 0.8, 0.8 * fall ** log(10))
    right, *wrong = (101.3 * factor for factor in factors)
    return Problem("Physical Chemistry", text, "kPa", right, wrong)


ALL = [
    *(buffer, spin_only, arrhenius, unsaturation, concentration_cell, unit_cell),
    *(common_ion, enantiomers, dissociation, isotope_shift, vapour_pressure),
]
