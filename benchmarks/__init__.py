"""All that the manual reports: speed, strength, and checks of the measuring tools."""
