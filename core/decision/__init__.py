"""One policy against another: the saving, the risks and the verdict."""
