"""The machinery of the NPMLE and its jackknife."""
