"""Excel's workbooks. No formula is ever written."""
