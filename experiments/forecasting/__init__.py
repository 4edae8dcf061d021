"""`forecast`: from a file of numbers to its continuation, a backtest and a plot."""
