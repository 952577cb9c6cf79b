description: Indexes seeds/unwanted_replies.csv, in a project that has it.
