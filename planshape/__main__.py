from planshape.cli import main

main()
