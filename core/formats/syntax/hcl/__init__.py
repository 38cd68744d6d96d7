"""HCL, the language of job and policy files: read with positions, evaluated and edited."""
