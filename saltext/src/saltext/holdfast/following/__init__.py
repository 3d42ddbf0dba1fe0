"""`holdfast.run` and `holdfast.wait`: one job, followed to its end."""
