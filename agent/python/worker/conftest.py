import sys

import salt._logging

# Salt puts an importer of an obsolete kind first, on which pytest's own imports fail.
sys.meta_path[:] = [finder for finder in sys.meta_path if type(finder).__module__ != salt.__name__]

# It would hold messages back until pytest has closed the stream that they go to.
salt._logging.shutdown_temp_handler()
