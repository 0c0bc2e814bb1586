"""The back end on Spark. It uses only DataFrame APIs, so it also runs under Spark Connect."""
