"""What the data is: its columns, its blocks of rows, and their profile. No Spark here."""
