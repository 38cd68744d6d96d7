"""All that touches the outside: pages, commands, clients and files."""
