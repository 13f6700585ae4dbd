"""Arrays in, arrays out: from the series of an archived job to samples."""
