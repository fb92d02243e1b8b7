from rhomill.cli import main

main()
