# Fits each case with lmerTest. Reads a case a line from standard input, and prints an answer a line, both as JSON.
suppressMessages(library(lmerTest))
icuSetCollate(locale = "en_US")
control <- lmerControl("bobyqa", optCtrl = list(rhoend = 1e-9, maxfun = 1e5), calc.derivs = FALSE)

rows_of <- function(table) sapply(rownames(table), function(name) unlist(table[name, ], use.names = FALSE), simplify = FALSE)

answer <- function(case) {
  classes <- if (length(case$text)) sapply(unlist(case$text), function(name) "character") else NA
  trials <- read.csv(text = case$csv, check.names = FALSE, strip.white = TRUE, na.strings = c("NA", ""), colClasses = classes)
  if (!is.null(trials$rejected)) trials <- trials[trials$rejected == 0, ]
  if (!is.null(case$where)) trials <- trials[which(eval(str2lang(case$where), trials)), ]
  for (name in names(case$categories)) {
    trials[[name]] <- factor(trials[[name]], unlist(case$categories[[name]]), ordered = case$ordered)
  }
  for (name in names(case$reference)) trials[[name]] <- relevel(factor(trials[[name]]), case$reference[[name]])
  codings <- lapply(case$coding, function(coding) {
    if (is.character(coding)) sub("nomial", "", paste0("contr.", coding)) else sapply(coding, unlist)
  })
  for (name in names(codings)) {
    codes <- codings[[name]]
    trials[[name]] <- factor(trials[[name]])
    contrasts(trials[[name]]) <- if (is.matrix(codes)) codes[levels(trials[[name]]), , drop = FALSE] else codes
  }
  model <- lmer(as.formula(case$formula), trials, REML = case$reml, control = control)
  effects <- as.data.frame(ranef(model, condVar = FALSE))
  variances <- as.data.frame(VarCorr(model))
  list(
    n = nobs(model), criterion = -2 * as.numeric(logLik(model)), aic = AIC(model), singular = isSingular(model),
    fixed = rows_of(coef(summary(model))[, 1:3, drop = FALSE]),
    anova = rows_of(na.omit(as.data.frame(anova(model))[, c("F value", "NumDF", "DenDF")])),
    sum = unlist(contest1D(model, rep(1, length(fixef(model))), confint = TRUE)[c("Estimate", "lower", "upper")]),
    sd = sort(variances$sdcor[is.na(variances$var2)]), residuals = head(unname(residuals(model)), 5),
    effects = head(setNames(as.list(effects$condval), paste(effects$grpvar, effects$grp, effects$term)), 5)
  )
}

for (line in readLines(file("stdin"), encoding = "UTF-8")) {
  result <- tryCatch(
    suppressMessages(suppressWarnings(answer(jsonlite::parse_json(line)))),
    error = function(error) list(error = conditionMessage(error))
  )
  cat(jsonlite::toJSON(result, auto_unbox = TRUE, digits = I(12)), "\n", sep = "")
}
