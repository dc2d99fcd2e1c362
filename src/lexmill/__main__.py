from lexmill.cli.main import main

main()
