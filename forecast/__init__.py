"""Pose forecasting with a DCT and a graph network (Wang et al. 2021)."""
