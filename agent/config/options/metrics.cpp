#include "agent/config/option.h"

namespace holdfast::config {

Options metrics_options() {
  return {
      {"metrics.file", Type::kPath, "",
       "Where Prometheus metrics are written: a name ending in `.prom` in the directory of "
       "node_exporter's textfile collector. Unset, there are none."},
      {"metrics.interval", Type::kSeconds, "30",
       "How often that file is written. A connect, disconnect or reload writes it too.", 1, 86400},
  };
}

}  // namespace holdfast::config
