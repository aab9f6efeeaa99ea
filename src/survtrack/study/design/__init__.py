"""What is settled before any model is fitted: the config, the splits and the candidates."""
