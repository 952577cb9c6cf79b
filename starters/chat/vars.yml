# --- Chat: conversations to tokens with a loss mask. `corpus` takes OpenAI, ShareGPT and Alpaca records, and
# seeds/unwanted_replies.csv lists what the assistant must not learn to say. Gopher's limits for chats are in
# `thresholds_by_kind`, further down.
chats_only: true  # false lets plain documents in, all of whose tokens are learned; then export jsonl
max_turns: 100  # system and tool turns count too
max_turn_characters: 30000  # in any one turn
max_empty_turns: 0  # turns with neither words nor a tool call
max_unwanted_share: 0  # of the assistant's words, in phrases of seeds/unwanted_replies.csv

splits: {validation: 0.02}
split_key: "list_filter(messages, lambda turn: turn.role = 'user')[1].content"  # SQL; chats that open alike share a split
chat_template: chatml  # or tokenizer for its own, or a Jinja file
packing: best_fit  # cuts no chat that fits a sequence; or concatenate
export_formats: [openai]  # of `mixed`; also sharegpt, alpaca, jsonl, jsonl.gz, jsonl.zst, parquet, huggingface
