"""Functions that SQL cannot well express. Every contender in Python calls these same ones."""

from collections.abc import Iterable

BROWSERS = {"Edg": "Edge", "OPR": "Opera", "Firefox": "Firefox", "Chrome": "Chrome", "Version": "Safari"}
SYSTEMS = ["Android", "iPhone", "Windows", "Macintosh", "Linux"]
WORDS = {"st": "street", "ave": "avenue", "rd": "road", "blvd": "boulevard", "n": "north", "s": "south"}
MOVES = {
    ("idle", "view"): "looking",
    ("looking", "add"): "cart",
    ("cart", "remove"): "looking",
    ("cart", "checkout"): "checkout",
    ("checkout", "remove"): "cart",
}


def browser(agent: str) -> str:
    versions = {}
    for word in agent.split(" "):
        name, slash, version = word.partition("/")
        if slash and name.endswith("bot"):
            return "robot"
        if slash:
            versions[name] = version.partition(".")[0]
    system = next((system for system in SYSTEMS if system in agent), "other")
    for token, name in BROWSERS.items():
        if token in versions:
            return f"{name} {versions[token]} on {system}"
    return "unknown"


def street(address: str) -> str:
    words: list[str] = []
    for word in address.lower().replace(",", " ").split():
        word = word.rstrip(".")
        if word in ("apt", "suite", "unit") or word.startswith("#"):
            break
        if words or not word.isdigit():
            words.append("saint" if word == "st" and not words else WORDS.get(word, word))
    return " ".join(words)


def outcome(events: Iterable[tuple[int, str]]) -> str:
    state, bought, abandoned, last = "idle", 0, 0, 0
    for time, action in events:
        if time - last > 1800:
            abandoned += state in ("cart", "checkout")
            state = "idle"
        last = time
        if state == "checkout" and action == "pay":
            state, bought = "idle", bought + 1
        else:
            state = MOVES.get((state, action), state)
    return f"{state} {bought} {abandoned}"
