description: Checks that a chat's text and turns change together, and indexes seeds/unwanted_replies.csv if there is one.
