struct Window { double offset; void* firsts; };
