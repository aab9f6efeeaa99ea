"""Steps that choose columns, in front of any model."""
