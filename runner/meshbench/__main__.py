from meshbench.cli.app import main

main()
