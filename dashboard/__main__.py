from dashboard.cli.main import main

main(prog_name="setpoint")
