"""The posterior over scores at given points, behind one contract."""
