"""The networks. Shapes: S passages, A aspects, W words, N aspect words, T tokens, D and K widths."""
