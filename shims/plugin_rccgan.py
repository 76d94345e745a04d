"""Installed into Synthcity's plugin folder by synthcity-fairvq, so that `Plugins()` finds this generator."""

from synthcity_fairvq.synthcity import RCCGANPlugin

plugin = RCCGANPlugin
