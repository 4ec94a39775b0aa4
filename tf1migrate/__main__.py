from tf1migrate.cli import main

main()
