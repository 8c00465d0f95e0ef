"""The one engine: from rules to labels that obey them, or to a proof that none do."""
