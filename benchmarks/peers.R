# What a user of each R package would write. `Rscript peers.R NAME FILE...` prints the answer.
suppressMessages(library(data.table))
setDTthreads(0)
curve <- function(label, score) pROC::roc(label, score, direction = "<", levels = 0:1, quiet = TRUE)

peers <- list(
  auc = function(path) {
    rows <- fread(path, select = c("label", "score"))
    pROC::ci.auc(curve(rows$label, rows$score))[2]
  },
  delong = function(first, second) {
    rows <- merge(fread(first), fread(second), by = "id")
    curves <- list(curve(rows$label.x, rows$score.x), curve(rows$label.x, rows$score.y))
    pROC::roc.test(curves[[1]], curves[[2]], method = "delong")$p.value
  },
  svyglm = function(path) {
    design <- survey::svydesign(ids = ~cluster, weights = ~weight, data = fread(path))
    survey::SE(survey::svyglm(label ~ qlogis(score), design, family = quasibinomial()))[2]
  },
  concordance = function(path) {
    library(survival)
    concordance(Surv(time, label) ~ score, data = fread(path), ymax = 5, reverse = TRUE)$concordance
  },
  score = function(path) {
    suppressMessages({ library(survival); library(riskRegression) })
    rows <- fread(path)
    Score(list(rows$score), Surv(time, label) ~ 1, data = rows[, .(time, label)], times = 5,
          null.model = FALSE)$AUC$score$AUC
  }
)

arguments <- commandArgs(trailingOnly = TRUE)
cat(sprintf("%.15g\n", do.call(peers[[arguments[1]]], as.list(arguments[-1]))))
