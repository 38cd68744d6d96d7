"""The charts' colours. Each reads on light and on dark."""

CURRENT = "#8b7fd6"
CANDIDATE = "#12a594"
NEUTRAL = "#8a9694"
DANGER = "#e5484d"
WARNING = "#e2922b"
INFO = "#3e8fe0"
CATEGORIES = (INFO, WARNING, "#d6619f", "#6aa84f", "#b08968", "#4fb6d6", "#c2a83e", NEUTRAL)


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"
