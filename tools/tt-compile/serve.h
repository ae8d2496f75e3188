#pragma once

// tt-compile --serve: answers requests on standard input until it closes; see docs/library.md.
int serve_requests(void);
