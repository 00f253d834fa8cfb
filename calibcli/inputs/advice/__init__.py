"""Works out what a file holds, if it lacks a column or has others that sound like one."""
