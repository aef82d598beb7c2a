from neurovnn.cli import main

raise SystemExit(main())
