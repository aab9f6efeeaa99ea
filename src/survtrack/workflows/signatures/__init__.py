"""The parts of the analyses of gene signatures."""
