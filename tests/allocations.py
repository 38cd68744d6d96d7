from core.formats.cluster.files import UNMAPPED, parse, read_tasks


def read_allocations(content, source, options=UNMAPPED):
    """One file of allocations, with no hosts."""
    return read_tasks([parse(content, source, options.reading, "allocations")], options)
