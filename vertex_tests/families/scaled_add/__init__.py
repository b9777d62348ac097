"""Tests of the ScaledAdd family."""
