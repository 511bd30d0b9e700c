from overread.cli import main

raise SystemExit(main())
