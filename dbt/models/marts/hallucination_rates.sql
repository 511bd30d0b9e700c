{{ rates(grain()) }}
