"""The version of both distributions, whose builds read it from here."""

VERSION = "0.1.0"
