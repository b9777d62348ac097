// Linked once before a codelet's files and once behind them, so that their static variables lie between the marks.
char DATA_MARK[1] = {1}, BSS_MARK[1];
