"""An analysis is a module or folder: its options, tables, figures and section. `contents` lists them."""
