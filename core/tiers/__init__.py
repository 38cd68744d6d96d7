"""Fenzo's tier shares and admission."""
