from math import atan, degrees, exp, log, pi, radians, sin, sqrt
from random import Random

from problem import Problem

G = 9.81  # m/s^2
HC = 1239.84  # eV nm
ELECTRON = 510.999  # keV
BOLTZMANN = 8.617333e-5  # eV/K


def rolling(rng: Random) -> Problem:
    shapes = {"solid sphere": 2 / 5, "solid cylinder": 1 / 2, "thin spherical shell": 2 / 3}
    shape, height = rng.choice(list(shapes)), rng.randint(2, 12)
    text = (
        f"A uniform {shape} starts from rest and rolls without slipping down a slope, descending "
        f"{height} m. How fast does its centre move at the bottom? Take g = {G} m/s^2."
    )
    k = shapes[shape]
    right, *wrong = (sqrt(2 * G * height / m) for m in (1 + k, 1, 2, k, 2 + 2 * k))
    return Problem("Mechanics", text, "m/s", right, wrong)


def decay_length(rng: Random) -> Problem:
    energy = rng.randrange(180, 420, 20)
    text = (
        f"Charged pions (rest energy 139.6 MeV, mean proper lifetime 26.0 ns) have a kinetic "
        f"energy of {energy} MeV. What mean distance do they travel in a vacuum before decaying?"
    )
    gamma = 1 + energy / 139.6
    beta = sqrt(1 - gamma**-2)
    factors = (beta * gamma, gamma, beta, sqrt((gamma - 1) ** 2 - 1), beta * gamma**2)
    right, *wrong = (0.299792 * 26.0 * factor for factor in factors)
    return Problem("Relativity", text, "m", right, wrong)


def square_well(rng: Random) -> Problem:
    width, low = rng.choice([0.6, 0.8, 1.2, 1.5]), rng.randint(2, 3)
    high = low + rng.randint(1, 3)
    text = (
        f"An electron in a one-dimensional infinite well {width} nm wide falls from level "
        f"n = {high} to n = {low}. A photon with this energy difference has what wavelength?"
    )
    ground = HC**2 / (8000 * ELECTRON * width**2)
    gap = high**2 - low**2
    right, *wrong = (HC / ground / d for d in (gap, high - low, high**2, 4 * gap, gap / 4))
    return Problem("Quantum Mechanics", text, "nm", right, wrong)


def compton(rng: Random) -> Problem:
    energy = rng.randrange(200, 900, 50)
    angle, cosine = rng.choice([(60, 0.5), (120, -0.5), (180, -1.0)])
    text = (
        f"A {energy} keV photon scatters through {angle} degrees off a free electron at rest. "
        "What is the electron's kinetic energy afterwards?"
    )
    photon, *others = (energy / (1 + energy / ELECTRON * x) for x in (1 - cosine, 1, 4 - cosine))
    wrong = [photon, *(energy - other for other in others), (energy - photon) / 2]
    return Problem("Particle Physics", text, "keV", energy - photon, wrong)


def adiabat(rng: Random) -> Problem:
    start, ratio = rng.randrange(270, 330, 10), rng.randint(3, 12)
    text = (
        f"An ideal diatomic gas (rotations active, vibrations frozen) at {start} K is compressed "
        f"reversibly and adiabatically until its pressure is {ratio} times as high. "
        "What is its final temperature?"
    )
    right, *wrong = (start * ratio**power for power in (2 / 7, 2 / 5, 5 / 7, 0, 1 / 7, -2 / 7))
    return Problem("Thermodynamics", text, "K", right, wrong)


def two_levels(rng: Random) -> Problem:
    gap, kelvin, states = rng.randrange(20, 60, 5), rng.randrange(250, 500, 50), rng.randint(2, 5)
    text = (
        f"A defect has a non-degenerate ground level, and one {states}-fold degenerate level "
        f"{gap} meV above it. What fraction of such defects is excited at {kelvin} K?"
    )
    weight = exp(-gap / 1000 / BOLTZMANN / kelvin)
    odds = (states * weight, weight, 1 / (states * weight), states, weight / states)
    right, *wrong = (x / (1 + x) for x in odds)
    return Problem("Statistical Mechanics", text, "", right, wrong)


def series_circuit(rng: Random) -> Problem:
    ohms, coil, farads = rng.randrange(20, 90, 10), rng.randrange(200, 500, 50), rng.randint(4, 9)
    text = (
        f"A {ohms} ohm resistor, a {coil} mH inductor and a {farads * 10} uF capacitor are in "
        "series across 120 V rms at 50 Hz. What mean power does the circuit dissipate?"
    )
    xl, xc = 100 * pi * coil / 1e3, 1e5 / (100 * pi * farads)
    right, *wrong = (120**2 * ohms / (ohms**2 + x**2) for x in (xl - xc, xl + xc, xl, 0))
    return Problem("Electromagnetism", text, "W", right, [*wrong, right / 2, sqrt(2) * right])


def brewster(rng: Random) -> Problem:
    critical = rng.randint(42, 62)
    text = (
        f"Total internal reflection sets in at {critical} degrees at the boundary of a glass and a "
        "liquid of lower index. At what angle of incidence is light that comes from the liquid "
        "reflected fully polarised?"
    )
    ratio = sin(radians(critical))
    right = degrees(atan(1 / ratio))
    wrong = [90 - right, 90 - critical, critical, degrees(atan(ratio**-2))]
    return Problem("Optics", text, "degrees", right, wrong)


def binary_star(rng: Random) -> Problem:
    parallax, axis, years = rng.choice([0.2, 0.25, 0.4]), rng.randint(4, 7), rng.randint(40, 70)
    ratio = rng.randint(2, 4)
    text = (
        f"A visual binary has a parallax of {parallax} arcsec and a period of {years} years. The "
        f"true semi-major axis of its relative orbit subtends {axis} arcsec. Star B is {ratio} "
        "times as far from the centre of mass as star A. What is the mass of A?"
    )
    total = (axis / parallax) ** 3 / years**2
    shares = (ratio / (ratio + 1), 1 / (ratio + 1), 1, 1 / 2, ratio)
    right, *wrong = (total * share for share in shares)
    return Problem("Astrophysics", text, "solar masses", right, wrong)


def decay_chain(rng: Random) -> Problem:
    parent, daughter = rng.randrange(30, 90, 6), rng.randint(4, 12)
    text = (
        f"A pure sample of a nuclide with a half-life of {parent} h decays to a daughter with a "
        f"half-life of {daughter} h. After how long is the daughter's activity greatest?"
    )
    right = log(parent / daughter) / (log(2) / daughter - log(2) / parent)
    wrong = [right * log(2), daughter, parent - daughter, (parent + daughter) / 2]
    return Problem("Nuclear Physics", text, "h", right, wrong)


def velocities(rng: Random) -> Problem:
    u, v = (rng.randrange(30, 75, 5) / 100 for _ in range(2))
    line = rng.choice([434, 486, 656])
    text = (
        f"A ship recedes from Earth at {u}c, and launches a probe straight ahead at {v}c relative "
        f"to itself. The probe emits light of {line} nm. What wavelength arrives on Earth?"
    )
    beta = (u + v) / (1 + u * v)
    doppler = sqrt((1 + beta) / (1 - beta))
    factors = (doppler, 1 + beta, 1 / doppler, doppler**2, 1 / (1 - beta), 1 / sqrt(1 - beta**2))
    right, *wrong = (line * factor for factor in factors)
    return Problem("Relativity", text, "nm", right, wrong)


ALL = [
    *(rolling, square_well, adiabat, decay_length, series_circuit, binary_star),
    *(compton, two_levels, brewster, decay_chain, velocities),
]
