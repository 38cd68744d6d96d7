"""Manifests for tests, and a second parser to check exports with."""

from ruamel.yaml import YAML


def parsed_independently(text):
    parser = YAML(typ="safe", pure=True)
    parser.version = (1, 1)
    return list(parser.load_all(text))
