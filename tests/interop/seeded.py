"""Test data that is the same on every run."""

import random
from datetime import UTC, datetime, timedelta, timezone

# Past ASCII, Hadoop hashes bytes as signed but sorts them as unsigned. The last two sort one way in UTF-8
# and the other in UTF-16.
LETTERS = "abcdefgABC019éüßж中文\uff21😀"


def words(chance: random.Random, count: int, letters: str = LETTERS) -> list[str]:
    return ["".join(chance.choices(letters, k=chance.randint(1, 12))) for _ in range(count)]


def skewed(chance: random.Random, choices: list[str], count: int) -> list[str]:
    """Draws by Zipf's law, so that there are both heavy keys and ties."""
    return chance.choices(choices, [1 / rank for rank in range(1, len(choices) + 1)], k=count)


def prose(seed: int, lines: int) -> str:
    """Lines with every separator and line ending, some of them empty or repeated; the last has no ending."""
    chance = random.Random(seed)
    # Unicode calls the middle of each of these a space or a line break. Hadoop does not.
    vocabulary = [*words(random.Random(0), 2000), "no\u00a0break", "vertical\vtab", "line\u2028end", "n\x85l"]
    drawn = iter(skewed(chance, vocabulary, lines * 8))
    text = []
    for _ in range(lines):
        separator = chance.choice([" ", " ", " ", "  ", "\t", "\f"])
        text.append(separator.join(next(drawn) for _ in range(chance.randint(0, 8))))
        text.append(chance.choice(["\n", "\n", " \n", "\r\n", "\r"]))
    return "".join(text) + " ".join(vocabulary[-4:])


def employees(seed: int, count: int) -> str:
    """CSV with distinct employee numbers, tied salaries, and numbers below zero and beyond 32 bits."""
    chance = random.Random(seed)
    salaries = {
        10: range(1000, 5000, 250),
        20: range(-3000, 3000, 500),
        30: range(10**7, 10**9),  # Java prints a mean from 1e7 up with an exponent.
        40: [4000],
        -7: range(-(10**12), -(10**11)),
        2**32 + 1: range(2**31, 2**34),
        **{deptno: range(9000) for deptno in range(100, 130)},
    }
    numbers = chance.sample(range(-count, count), count)
    lines = []
    for number, ename in zip(numbers, words(chance, count), strict=True):
        empno = number * 2**33 + 1 if number % 5 == 0 else number
        deptno = chance.choice([10, 20, *salaries])
        cells = [
            empno,
            ename,
            chance.choice(["Clerk", "Site manager", "Ingénieur"]),
            chance.choice(["", chance.choice(numbers)]),
            f"{chance.randint(1990, 2024)}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}",
            chance.choice(salaries[deptno]),
            chance.choice(["", chance.randint(-50, 500)]),
            deptno,
        ]
        lines.append(",".join(map(str, cells)) + chance.choice(["\n", "\r\n"]))
    return "".join(lines)


def access_log(seed: int, count: int) -> str:
    """Three days of requests, unordered and in several time zones. Whole minutes make exact gaps likely."""
    chance = random.Random(seed)
    lines = []
    for url in skewed(chance, [f"/page/{number}.html" for number in range(200)], count):
        zone = timezone(timedelta(minutes=chance.choice([0, -420, 330])))
        time = datetime(2024, 2, 28, tzinfo=UTC) + timedelta(minutes=chance.randrange(3 * 24 * 60))
        stamp = time.astimezone(zone).strftime("%d/%b/%Y:%H:%M:%S %z")
        lines.append(f'192.0.2.{chance.randrange(40)} - - [{stamp}] "GET {url} HTTP/1.1" 200 512\n')
    return "".join(lines)
