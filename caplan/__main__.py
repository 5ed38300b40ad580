from caplan.cli import main

main()
