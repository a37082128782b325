"""The action-scoring network: its weights on disk, and its compiled form as an agent."""
